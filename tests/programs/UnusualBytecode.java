import java.util.function.IntUnaryOperator;

/** Valid code that today's javac never writes: subroutines, irreducible loops, stack shuffles, loose booleans. */
public class UnusualBytecode {
    static void run(String label, String code) throws Exception {
        Assembler type = new Assembler("T", "java/lang/Object", "java/util/function/IntUnaryOperator").constructor()
            .field(0, "flag", "Z").field(0, "small", "B").method(Assembler.STATIC, "narrow", "(I)B", "iload_0 ireturn")
            .method(Assembler.PUBLIC, "applyAsInt", "(I)I", code);
        IntUnaryOperator operator = (IntUnaryOperator) type.load().getConstructor().newInstance();
        Show.outcome(label, () -> {
            long sum = 0;
            for (int i = 0; i < Show.HOT; i++) sum = Show.mix(sum, operator.applyAsInt(i % 301));
            return sum;
        });
    }

    public static void main(String[] arguments) throws Exception {
        run("subroutine over locals of two types", """
            fconst_2 fstore_2 jsr s fload_2 f2i iload_1 iadd istore_1 ldc abc astore_2 jsr s
            aload_2 invokevirtual java/lang/String.length:()I iload_1 imul ireturn
            s: astore_3 iinc 1 5 ret 3""");
        run("nested subroutines, one left early", """
            jsr outer jsr outer iload_1 ireturn
            outer: astore_2 jsr inner iinc 1 100 leave: ret 2
            inner: astore_3 iinc 1 1 iload_1 iconst_3 irem ifeq skip ret 3 skip: goto leave""");
        run("finally", """
            a: sipush 1000 iload_1 idiv istore_2 b: jsr f iload_2 iload_1 iadd ireturn
            h: pop jsr f iload_1 ineg ireturn f: astore_3 iinc 1 7 ret 3 catch a b h any""");
        run("subroutine that never returns", "jsr s iconst_0 ireturn s: pop iload_1 ireturn");
        run("irreducible loop", """
            iconst_0 istore_2 iload_1 bipush 15 iand dup istore_1 iconst_1 iand ifeq second
            first: iinc 2 3 iinc 1 -1 second: iload_2 iconst_2 imul istore_2 iload_1 ifgt first iload_2 ireturn""");
        run("loop that carries the stack", """
            iload_1 iconst_1 iconst_5 istore_2 top: dup_x1 iadd iinc 2 -1 iload_2 ifne top isub ireturn""");
        run("shuffles", """
            iload_1 i2l iconst_3 dup_x2 pop lconst_1 dup2_x2 lsub lmul l2i iconst_5 swap dup2_x1 isub imul ixor isub ireturn""");
        run("load, then change the local", "iload_1 iinc 1 9 iload_1 dup iconst_2 istore_1 imul isub iload_1 iadd ireturn");
        run("narrowing stores", """
            aload_0 iload_1 putfield T.flag:Z aload_0 iload_1 putfield T.small:B
            iconst_1 newarray 4 dup iconst_0 iload_1 bastore iconst_0 baload aload_0 getfield T.flag:Z iadd
            aload_0 getfield T.small:B iadd iload_1 invokestatic T.narrow:(I)B iadd ireturn""");
        run("handler reached by falling in", """
            a: iconst_1 iload_1 idiv pop aconst_null b: ifnull none iconst_m1 ireturn none: iload_1 ireturn catch a b b any""");
        run("locks released out of order", """
            aload_0 monitorenter ldc lock monitorenter aload_0 monitorexit ldc lock monitorexit iload_1 ireturn""");
        run("exit without a lock", "iload_1 sipush 300 if_icmpne end aload_0 monitorexit end: iload_1 ireturn");
        run("unreachable nonsense", "iload_1 ireturn pop2 athrow");
        collectBesideEndlessThrow();
    }

    /** A handler that covers its own throw loops with no branch, and must still stop for a collection. */
    static void collectBesideEndlessThrow() throws Exception {
        Class<?> type = new Assembler("Endless", "java/lang/Thread").constructor().method(Assembler.PUBLIC, "run", "()V",
            "a: aconst_null athrow h: athrow b: catch a b h any").load();
        Thread thread = (Thread) type.getConstructor().newInstance();
        thread.setDaemon(true);
        thread.start();
        Thread.sleep(50);
        System.gc();
    }
}
