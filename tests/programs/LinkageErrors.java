import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;

/** References and class files that do not link. Errors come only when the instruction runs, and come again. */
public class LinkageErrors {
    static final int PUBLIC = Assembler.PUBLIC, STATIC = Assembler.STATIC, FINAL = Assembler.FINAL;

    static Assembler[] library() {
        return new Assembler[] {
            new Assembler("p/Lib").constructor().field(PUBLIC, "each", "I").field(PUBLIC | STATIC | FINAL, "fixed", "I")
                .field(Assembler.PRIVATE | STATIC, "own", "I").method(STATIC, "local", "()V", "return")
                .method(PUBLIC | FINAL, "last", "()V", "return").method(PUBLIC | STATIC | Assembler.NATIVE, "foreign", "()V", null),
            new Assembler("p/Local").access(0), new Assembler("Final").access(PUBLIC | FINAL), Assembler.anInterface("Face"),
            new Assembler("Ring", "T"),
        };
    }

    static String attempt(Method method, boolean reach) throws Exception {
        try {
            method.invoke(null, reach);
            return "ran";
        } catch (InvocationTargetException e) {
            return e.getCause().getClass().getSimpleName();
        }
    }

    static void running(String code) throws Exception {
        Method method = new Assembler("T").method(PUBLIC | STATIC, "run", "(Z)V", "iload_0 ifeq end " + code + " return end: return")
            .load(library()).getMethod("run", boolean.class);
        Show.line(code, attempt(method, false), attempt(method, true), attempt(method, true));
    }

    static void defining(String label, String name, byte[] bytes) {
        Show.failure(label, () -> new Assembler.Loader().define(name, bytes));
    }

    public static void main(String[] arguments) throws Exception {
        for (String code : new String[] {"new Absent", "aconst_null checkcast Face", "iconst_1 anewarray Absent", "new Face",
                "new p/Local", "getstatic p/Lib.absent:I", "getstatic p/Lib.fixed:J", "getstatic p/Lib.each:I",
                "getstatic p/Lib.own:I", "iconst_1 putstatic p/Lib.fixed:I", "aconst_null getfield p/Lib.fixed:I",
                "invokestatic p/Lib.absent:()V", "invokestatic p/Lib.local:()V", "invokestatic p/Lib.last:()V",
                "invokestatic p/Lib.foreign:()V", "aconst_null invokevirtual Face.toString:()Ljava/lang/String;",
                "aconst_null invokeinterface p/Lib.last:()V", "invokestatic jdk/internal/misc/VM.isBooted:()Z"}) {
            running(code);
        }
        for (String parent : new String[] {"Absent", "Final", "Face", "p/Local", "Ring"}) {
            Show.failure("extends " + parent, () -> new Assembler("T", parent).load(library()));
        }
        Show.failure("implements a class", () -> new Assembler("T", "java/lang/Object", "p/Lib").load(library()));
        Show.failure("implements a sealed type", () -> new Assembler("T", "java/lang/Object", "java/lang/constant/ConstantDesc").load());
        Show.failure("overrides final", () -> new Assembler("T", "p/Lib").method(PUBLIC, "last", "()V", "return").load(library()));

        byte[] good = new Assembler("T").constructor().bytes();
        defining("wrong name", "U", good);
        defining("cut short", "T", Arrays.copyOf(good, good.length - 3));
        defining("extra bytes", "T", Arrays.copyOf(good, good.length + 1));
        defining("no magic", "T", new byte[40]);
        defining("too new", "T", new Assembler("T").version(200).bytes());
        defining("two alike", "T", new Assembler("T").constructor().constructor().bytes());
        defining("bad descriptor", "T", new Assembler("T").field(0, "f", "Lx").bytes());
        defining("no code", "T", new Assembler("T").method(0, "m", "()V", null).bytes());
        Show.failure("defined twice", () -> {
            Assembler.Loader loader = new Assembler.Loader();
            loader.define("T", good);
            loader.define("T", good);
        });
    }
}
