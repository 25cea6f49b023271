package other;

/** Members that only subclasses in other packages can reach. */
public class Base {
    protected String guarded(String text) {
        return "guarded " + text;
    }

    protected static String guardedStatic() {
        return "guarded static";
    }

    public String overridden() {
        return "base";
    }

    interface Hidden {
        default String hidden() {
            return "default of a package-private interface";
        }
    }

    public interface Shown extends Hidden {}
}
