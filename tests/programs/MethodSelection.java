/** Default methods, package-private overriding and super calls, in hierarchies that changed after compilation. */
public class MethodSelection {
    static final int PUBLIC = Assembler.PUBLIC, ABSTRACT = Assembler.PUBLIC | Assembler.ABSTRACT;
    static final String OBJECT = "java/lang/Object", NAME = "()Ljava/lang/String;";

    static Assembler naming(Assembler type, int flags, String name) {
        return type.method(flags, "name", NAME, flags == ABSTRACT ? null : "ldc " + name + " areturn");
    }

    static Assembler[] hierarchy() {
        return new Assembler[] {
            naming(Assembler.anInterface("Left"), PUBLIC, "Left"),
            naming(Assembler.anInterface("Right"), PUBLIC, "Right"),
            naming(Assembler.anInterface("Closer", "Left"), PUBLIC, "Closer"),
            naming(Assembler.anInterface("Withdrawn", "Left"), ABSTRACT, null),
            naming(Assembler.anInterface("Bare"), ABSTRACT, null),
            naming(new Assembler("Concrete").constructor(), PUBLIC, "Concrete"),
            naming(new Assembler("Hidden").constructor(), 0, "Hidden"),
            naming(new Assembler("Middle", "Concrete").constructor(), PUBLIC, "Middle"),
            naming(new Assembler("a/Base").constructor(), 0, "a.Base")
                .method(PUBLIC, "ask", NAME, "aload_0 invokevirtual a/Base.name:" + NAME + " areturn"),
            naming(new Assembler("b/Foreign", "a/Base").constructor(), PUBLIC, "b.Foreign"),
            naming(new Assembler("a/Opened", "a/Base").constructor(), PUBLIC, "a.Opened"),
        };
    }

    /** Makes an instance of the type, whose toString runs the call on it. */
    static void call(String label, Assembler type, String call) throws Exception {
        type.constructor().method(PUBLIC, "toString", NAME, "aload_0 " + call + ":" + NAME + " areturn");
        Object instance = type.load(hierarchy()).getConstructor().newInstance();
        Show.outcome(label, () -> {
            for (int i = 0; i < Show.HOT / 2; i++) instance.toString();
            return instance.toString();
        });
    }

    public static void main(String[] arguments) throws Exception {
        String left = "invokeinterface Left.name", ask = "invokevirtual a/Base.ask";
        call("inherited default", new Assembler("T", OBJECT, "Left"), left);
        call("default by a virtual call", new Assembler("T", OBJECT, "Left"), "invokevirtual T.name");
        call("most specific", new Assembler("T", OBJECT, "Left", "Closer"), left);
        call("default beside abstract", new Assembler("T", OBJECT, "Bare", "Left"), "invokevirtual T.name");
        call("class wins", new Assembler("T", "Concrete", "Closer"), left);
        call("conflict", new Assembler("T", OBJECT, "Left", "Right"), "invokevirtual T.name");
        call("abstract again", new Assembler("T", OBJECT, "Withdrawn"), left);
        call("never implemented", new Assembler("T", OBJECT, "Bare"), "invokeinterface Bare.name");
        call("not an implementer", new Assembler("T", "Concrete"), left);
        call("not public", new Assembler("T", "Hidden", "Bare"), "invokeinterface Bare.name");
        call("super call that skips a class", new Assembler("T", "Middle"), "invokespecial Concrete.name");
        call("other package", new Assembler("T", "b/Foreign"), ask);
        call("back in the package", naming(new Assembler("a/T", "b/Foreign"), 0, "a.T"), ask);
        call("through a public override", naming(new Assembler("b/T", "a/Opened"), PUBLIC, "b.T"), ask);
        call("private does not override", naming(new Assembler("T", "Concrete"), Assembler.PRIVATE, "T"), "invokevirtual Concrete.name");
    }
}
