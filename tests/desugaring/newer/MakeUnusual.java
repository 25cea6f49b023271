import static java.lang.classfile.ClassFile.*;
import static java.lang.constant.ConstantDescs.*;
import static java.lang.constant.DirectMethodHandleDesc.Kind.*;

import java.lang.classfile.*;
import java.lang.constant.*;
import java.nio.file.*;
import java.util.function.Consumer;

/** Writes the classes of a program `Unusual`, with bytecode that today's javac never makes, to a folder. */
public class MakeUnusual {
    static final ClassDesc SELF = ClassDesc.of("Unusual"), BASE = ClassDesc.of("other.Base"), SUPPLIER = ClassDesc.of("java.util.function.Supplier");
    static final MethodTypeDesc TEXT = MethodTypeDesc.of(CD_String), ANY = MethodTypeDesc.of(CD_Object);
    static final MethodTypeDesc CLOSE = type("(Ljava/lang/Throwable;Ljava/lang/AutoCloseable;)V");
    static Path folder;

    static MethodTypeDesc type(String descriptor) { return MethodTypeDesc.ofDescriptor(descriptor); }

    static void write(String name, Consumer<ClassBuilder> members) throws Exception {
        ClassFile files = ClassFile.of(ClassHierarchyResolverOption.of(ClassHierarchyResolver.defaultResolver()
            .orElse(unknown -> ClassHierarchyResolver.ClassHierarchyInfo.ofClass(CD_Object))));
        Files.write(folder.resolve(name + ".class"), files.build(ClassDesc.of(name), members));
    }

    static ClassBuilder constructed(ClassBuilder builder, ClassDesc superclass) {
        return builder.withSuperclass(superclass).withMethodBody(INIT_NAME, MTD_void, ACC_PUBLIC,
            code -> code.aload(0).invokespecial(superclass, INIT_NAME, MTD_void).return_());
    }

    static ClassBuilder naming(ClassBuilder builder, String text) {
        return builder.withMethodBody("name", TEXT, ACC_PUBLIC, code -> code.ldc(text).areturn());
    }

    static CodeBuilder make(CodeBuilder code, String name) {
        return code.new_(ClassDesc.of(name)).dup().invokespecial(ClassDesc.of(name), INIT_NAME, MTD_void);
    }

    /** Prints the object that `value` leaves, or which kind of linkage error it throws. */
    static void show(CodeBuilder code, Consumer<CodeBuilder> value) {
        ClassDesc stream = ClassDesc.of("java.io.PrintStream");
        code.trying(body -> { value.accept(body); body.astore(1); }, handlers -> handlers
            .catching(ClassDesc.of("java.lang.IncompatibleClassChangeError"), handler -> handler.pop().ldc("no one method").astore(1))
            .catching(ClassDesc.of("java.lang.LinkageError"), handler -> handler.pop().ldc("linkage error").astore(1)));
        code.getstatic(ClassDesc.of("java.lang.System"), "out", stream).aload(1).invokevirtual(stream, "println", type("(Ljava/lang/Object;)V"));
    }

    static void supplied(CodeBuilder code, DirectMethodHandleDesc target, ClassDesc... captured) {
        var factory = ofCallsiteBootstrap(ClassDesc.of("java.lang.invoke.LambdaMetafactory"), "metafactory", CD_CallSite, CD_MethodType, CD_MethodHandle, CD_MethodType);
        code.invokedynamic(DynamicCallSiteDesc.of(factory, "get", MethodTypeDesc.of(SUPPLIER, captured), ANY, target, ANY)).invokeinterface(SUPPLIER, "get", ANY);
    }

    static void cases(CodeBuilder code) {
        var gather = ofConstantBootstrap(SELF, "gather", CD_Object, CD_Object.arrayType());
        var once = DynamicConstantDesc.ofNamed(gather, "once", CD_String, 1, 2L, 0.5f, "text", CD_String, CD_int, NULL, TRUE);
        var parse = MethodHandleDesc.ofMethod(STATIC, CD_Long, "parseLong", type("(Ljava/lang/String;I)J"));
        for (ConstantDesc constant : new ConstantDesc[] {
            once, DynamicConstantDesc.ofNamed(gather, "nested", CD_Object, once), once,
            DynamicConstantDesc.ofNamed(BSM_INVOKE, "_", CD_Object, parse, "zz", 36),
            DynamicConstantDesc.ofNamed(BSM_INVOKE, "_", CD_Object, parse, "zz", 10),
            DynamicConstantDesc.ofNamed(BSM_ENUM_CONSTANT, "NEW", ClassDesc.of("java.lang.Thread$State")),
        }) {
            show(code, c -> c.ldc(constant));
        }
        show(code, c -> c.ldc(DynamicConstantDesc.ofNamed(BSM_GET_STATIC_FINAL, "MAX_VALUE", CD_long, CD_Long)).ldc(DynamicConstantDesc.ofNamed(BSM_EXPLICIT_CAST, "_", CD_byte, 300))
            .invokedynamic(DynamicCallSiteDesc.of(ofCallsiteBootstrap(ClassDesc.of("java.lang.invoke.StringConcatFactory"), "makeConcat", CD_CallSite), type("(JB)Ljava/lang/String;"))));
        show(code, c -> make(c, "Sub").invokespecial(SELF, "name", TEXT));
        show(code, c -> make(c, "Sub").invokespecial(SELF, "overridden", TEXT));
        show(code, c -> supplied(make(c, "Sub"), MethodHandleDesc.ofMethod(SPECIAL, SELF, "name", TEXT), SELF));
        show(code, c -> supplied(c, MethodHandleDesc.ofMethod(STATIC, BASE, "guardedStatic", TEXT)));
        show(code, c -> supplied(make(c, "Sub").ldc("x"), MethodHandleDesc.ofMethod(VIRTUAL, BASE, "guarded", type("(Ljava/lang/String;)Ljava/lang/String;")), SELF, CD_String));
        show(code, c -> make(c, "Conflict").invokeinterface(ClassDesc.of("First"), "name", TEXT));
        show(code, c -> make(c.aconst_null(), "Unusual").invokestatic(SELF, "$closeResource", CLOSE).getstatic(SELF, "state", CD_String));
        show(code, c -> make(c, "Reabstracted").invokeinterface(ClassDesc.of("First"), "name", TEXT));
        code.return_();
    }

    public static void main(String[] args) throws Exception {
        folder = Path.of(args[0]);
        int anInterface = ACC_PUBLIC | ACC_INTERFACE | ACC_ABSTRACT;
        write("First", b -> naming(b.withFlags(anInterface), "first"));
        write("Second", b -> naming(b.withFlags(anInterface), "second"));
        write("Third", b -> b.withFlags(anInterface).withInterfaceSymbols(ClassDesc.of("First")).withMethod("name", TEXT, ACC_PUBLIC | ACC_ABSTRACT, m -> {}));
        write("Plain", b -> constructed(b, CD_Object).withInterfaceSymbols(ClassDesc.of("First")));
        write("Conflict", b -> constructed(b, ClassDesc.of("Plain")).withInterfaceSymbols(ClassDesc.of("Second")));
        write("Reabstracted", b -> constructed(b, ClassDesc.of("Plain")).withInterfaceSymbols(ClassDesc.of("Third")));
        write("Sub", b -> naming(constructed(b, SELF), "sub").withMethodBody("overridden", TEXT, ACC_PUBLIC, code -> code.ldc("sub").areturn()));
        ClassDesc closeable = ClassDesc.of("java.lang.AutoCloseable");
        write("Unusual", b -> naming(constructed(b, BASE), "own").withInterfaceSymbols(closeable).withField("state", CD_String, ACC_STATIC)
            .withMethodBody("close", MTD_void, ACC_PUBLIC, code -> code.ldc("closed").putstatic(SELF, "state", CD_String).return_())
            .withMethodBody("$closeResource", CLOSE, ACC_PRIVATE | ACC_STATIC | ACC_SYNTHETIC, code -> code.aload(1).invokeinterface(closeable, "close", MTD_void).return_())
            // Prints its name, so that a second run would show, and joins its arguments.
            .withMethodBody("gather", MethodTypeDesc.of(CD_Object, CD_MethodHandles_Lookup, CD_String, CD_Class, CD_Object.arrayType()), ACC_PRIVATE | ACC_STATIC | ACC_VARARGS, code -> {
                show(code, c -> c.aload(1));
                code.aload(3).invokestatic(ClassDesc.of("java.util.Arrays"), "toString", type("([Ljava/lang/Object;)Ljava/lang/String;")).areturn();
            })
            .withMethodBody("main", type("([Ljava/lang/String;)V"), ACC_PUBLIC | ACC_STATIC, MakeUnusual::cases));
    }
}
