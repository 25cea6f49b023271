import java.io.Serializable;

/** Virtual and interface calls with one, two and many receivers, and type checks on deep hierarchies and arrays. */
public class Dispatch {
    interface Sized { int size(); }
    interface Named extends Sized { default int rank() { return size() + 100; } }
    interface Marked { }
    abstract static class Root implements Sized {
        private int secret() { return 1; }
        int weight() { return secret() + size(); }
    }
    static class A extends Root { public int size() { return 1; } int secret() { return 50; } }
    static class B extends A implements Named { public int size() { return super.size() + 1; } }
    static class C extends B { int weight() { return super.weight() * 2; } }
    static class D extends C { public int rank() { return -1; } }
    static class E extends D { }
    static class F extends E { public int size() { return 6; } }
    static class G extends F { }
    static class H extends G implements Marked { }
    static class I extends H { int weight() { return 9; } }
    static class J extends I { }
    static final class K extends J { }
    static final class Stranger implements Named { public int size() { return 77; } }

    static int one(Root root) { return root.weight(); }
    static int two(Sized sized) { return sized.size(); }
    static int many(Sized sized) { return sized.size() + (sized instanceof Named named ? named.rank() : 0); }

    static int kinds(Object o) {
        return (o instanceof A ? 1 : 0) | (o instanceof J ? 2 : 0) | (o instanceof K ? 4 : 0) | (o instanceof Marked ? 8 : 0)
            | (o instanceof Object[] ? 16 : 0) | (o instanceof Sized[] ? 32 : 0) | (o instanceof Cloneable ? 64 : 0)
            | (o instanceof Serializable[] ? 128 : 0) | (o instanceof int[] ? 256 : 0) | (o instanceof Root[][] ? 512 : 0)
            | (Named.class.isInstance(o) ? 1024 : 0) | (o != null && Root[].class.isAssignableFrom(o.getClass()) ? 2048 : 0);
    }

    static int checked(Object[] array, Object value) {
        try {
            array[0] = value;
            return (Named) value == null ? 0 : 1;
        } catch (ArrayStoreException e) {
            return 2;
        } catch (ClassCastException e) {
            return 3;
        }
    }

    public static void main(String[] arguments) {
        Sized[] all = {new A(), new B(), new C(), new D(), new F(), new H(), new I(), new K(), new Stranger()};
        Object[] values = {null, "s", all[0], all[5], all[7], all[8], new int[0], new int[0][], new K[0], new Named[0], new B[0][]};
        Object[][] arrays = {new Object[1], new Sized[1], new J[1], new Object[1][], new Marked[1]};
        long calls = 0, kinds = 0, stores = 0;
        for (int i = 0; i < Show.HOT; i++) {
            calls = Show.mix(calls, one((Root) all[i < Show.HOT - 50 ? 2 : i % 8]) + two(all[i % 2 * 8]) * 31 + many(all[i % 9]) * 961);
            kinds = Show.mix(kinds, kinds(values[i % values.length]));
            stores = Show.mix(stores, i % 8 == 0 ? checked(arrays[i % 5], values[i % values.length]) : checked(arrays[1], all[7]));
        }
        for (Object value : values) Show.line(value == null ? "null" : value.getClass().getName(), kinds(value));
        Show.line("sums", calls, kinds, stores);
    }
}
