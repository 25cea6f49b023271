/** Code that must be refused before it runs, beside near misses that must not. */
public class Verification {
    static final int STATIC = Assembler.PUBLIC | Assembler.STATIC;
    static final String INIT = " invokespecial java/lang/Object.<init>:()V ";

    static void check(int version, String descriptor, String code) {
        Show.failure(version + " " + descriptor + " " + code,
            () -> new Assembler("T").version(version).method(STATIC, "m", descriptor, code).load());
    }

    static void constructor(String code) {
        Show.failure("constructor " + code,
            () -> new Assembler("T").version(52).field(0, "f", "I").method(0, "<init>", "()V", code).load());
    }

    public static void main(String[] arguments) {
        for (int version : new int[] {49, 52}) {
            check(version, "()V", "pop return");
            check(version, "()V", "nop");
            check(version, "()V", "lconst_0 dup2 dup2 dup2 dup2 return");
            check(version, "()I", "fconst_0 ireturn");
            check(version, "()I", "iload_1 ireturn");
            check(version, "()V", "iconst_0 istore 8 return");
            check(version, "(J)J", "iconst_0 istore_1 lload_0 lreturn");
            check(version, "()V", "lconst_0 pop return");
            check(version, "(I)Ljava/lang/Object;", "iload_0 areturn");
            check(version, "(Ljava/lang/Object;)Ljava/lang/String;", "aload_0 areturn");
            check(version, "(Ljava/lang/Object;)Ljava/lang/Runnable;", "aload_0 areturn");
            check(version, "([Ljava/lang/String;)[Ljava/lang/Object;", "aload_0 areturn");
            check(version, "([I)V", "aload_0 iconst_0 baload return");
            check(version, "()V", "ldc text athrow");
            check(version, "()V", "ldc text getfield java/awt/Point.x:I return");
            check(version, "()V", "ldc text invokevirtual java/lang/Object.clone:()Ljava/lang/Object; return");
            check(version, "()Ljava/lang/Object;", "new java/lang/Object areturn");
            check(version, "()V", "new java/lang/String" + INIT + "return");
            check(version, "()V", "new java/lang/Object dup" + INIT + INIT + "return");
            check(version, "(I)V", "iload_0 ifeq end end: return");
        }
        check(49, "(I)V", "iload_0 ifeq end iconst_0 end: return");
        check(49, "(I)I", "fconst_0 fstore_1 iload_0 ifeq end iconst_0 istore_1 end: iload_1 ireturn");
        check(49, "()V", "a: nop b: return h: return catch a b h java/lang/String");
        check(49, "()V", "iconst_0 istore_0 ret 0");
        check(49, "()V", "s: jsr s return");
        check(50, "(I)V", "iload_0 ifeq end end: return");
        check(51, "()V", "jsr s return s: astore_0 ret 0");
        constructor("return");
        constructor("aload_0 iconst_1 putfield T.f:I aload_0" + INIT + "return");
        constructor("aload_0 getfield T.f:I aload_0" + INIT + "return");
    }
}
