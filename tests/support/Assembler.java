import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;

/**
 * Writes the classes that javac will not. Code is mnemonics and operands parted by spaces, with {@code label:},
 * members as {@code Owner.name:descriptor}, and {@code catch FROM TO HANDLER CLASS}, where the class may be {@code any}.
 */
final class Assembler {
    static final int PUBLIC = 1, PRIVATE = 2, PROTECTED = 4, STATIC = 8, FINAL = 0x10, SUPER = 0x20, NATIVE = 0x100;
    static final int INTERFACE = 0x200, ABSTRACT = 0x400;
    private static final List<String> OPCODES = List.of(("""
        nop aconst_null iconst_m1 iconst_0 iconst_1 iconst_2 iconst_3 iconst_4 iconst_5 lconst_0 lconst_1 fconst_0
        fconst_1 fconst_2 dconst_0 dconst_1 bipush sipush ldc ldc_w ldc2_w iload lload fload dload aload
        """ + shortForms("load") + """
        iaload laload faload daload aaload baload caload saload istore lstore fstore dstore astore
        """ + shortForms("store") + """
        iastore lastore fastore dastore aastore bastore castore sastore pop pop2 dup dup_x1 dup_x2 dup2 dup2_x1 dup2_x2
        swap iadd ladd fadd dadd isub lsub fsub dsub imul lmul fmul dmul idiv ldiv fdiv ddiv irem lrem frem drem ineg
        lneg fneg dneg ishl lshl ishr lshr iushr lushr iand land ior lor ixor lxor iinc i2l i2f i2d l2i l2f l2d f2i f2l
        f2d d2i d2l d2f i2b i2c i2s lcmp fcmpl fcmpg dcmpl dcmpg ifeq ifne iflt ifge ifgt ifle if_icmpeq if_icmpne
        if_icmplt if_icmpge if_icmpgt if_icmple if_acmpeq if_acmpne goto jsr ret tableswitch lookupswitch ireturn
        lreturn freturn dreturn areturn return getstatic putstatic getfield putfield invokevirtual invokespecial
        invokestatic invokeinterface invokedynamic new newarray anewarray arraylength athrow checkcast instanceof
        monitorenter monitorexit wide multianewarray ifnull ifnonnull
        """).split("\\s+"));

    /** Defines assembled classes as they are asked for. */
    static final class Loader extends ClassLoader {
        private final Map<String, byte[]> classes = new HashMap<>();

        Loader(Assembler... sources) {
            for (Assembler source : sources) classes.put(source.name.replace('/', '.'), source.bytes());
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            if (!classes.containsKey(name)) throw new ClassNotFoundException(name);
            return define(name, classes.get(name));
        }

        Class<?> define(String name, byte[] bytes) {
            return defineClass(name, bytes, 0, bytes.length);
        }
    }

    private static final class Bytes extends ByteArrayOutputStream {
        Bytes u1(int value) {
            write(value);
            return this;
        }

        Bytes u2(int value) {
            return u1(value >> 8).u1(value);
        }

        Bytes u4(int value) {
            return u2(value >> 16).u2(value);
        }

        Bytes add(Bytes other) {
            writeBytes(other.toByteArray());
            return this;
        }

        Bytes table(List<Bytes> rows) {
            u2(rows.size());
            for (Bytes row : rows) add(row);
            return this;
        }
    }

    private final String name, superclass;
    private final List<Bytes> pool = new ArrayList<>(), interfaces = new ArrayList<>();
    private final List<Bytes> fields = new ArrayList<>(), methods = new ArrayList<>();
    private final Map<String, Integer> poolIndexes = new HashMap<>();
    /** Version 49 needs no stack maps. */
    private int version = 49, access = PUBLIC | SUPER;

    Assembler(String name) {
        this(name, "java/lang/Object");
    }

    Assembler(String name, String superclass, String... implemented) {
        this.name = name;
        this.superclass = superclass;
        for (String each : implemented) interfaces.add(new Bytes().u2(type(each)));
    }

    static Assembler anInterface(String name, String... extended) {
        return new Assembler(name, "java/lang/Object", extended).version(52).access(PUBLIC | INTERFACE | ABSTRACT);
    }

    Assembler version(int major) {
        version = major;
        return this;
    }

    Assembler access(int flags) {
        access = flags;
        return this;
    }

    Assembler field(int flags, String field, String descriptor) {
        fields.add(new Bytes().u2(flags).u2(utf8(field)).u2(utf8(descriptor)).u2(0));
        return this;
    }

    Assembler constructor() {
        return method(PUBLIC, "<init>", "()V", "aload_0 invokespecial " + superclass + ".<init>:()V return");
    }

    /** Adds a method with room for 8 stack slots and 8 locals, and with no body if {@code code} is null. */
    Assembler method(int flags, String method, String descriptor, String code) {
        List<Bytes> attributes = new ArrayList<>();
        if (code != null) {
            Map<String, Integer> labels = new HashMap<>();
            assemble(code, labels); // The first pass finds the labels.
            Bytes body = assemble(code, labels);
            attributes.add(new Bytes().u2(utf8("Code")).u4(body.size()).add(body));
        }
        methods.add(new Bytes().u2(flags).u2(utf8(method)).u2(utf8(descriptor)).table(attributes));
        return this;
    }

    byte[] bytes() {
        Bytes rest = new Bytes().u2(access).u2(type(name)).u2(type(superclass));
        rest.table(interfaces).table(fields).table(methods).u2(0);
        Bytes file = new Bytes().u4(0xCAFEBABE).u4(version).u2(pool.size() + 1);
        for (Bytes constant : pool) file.add(constant);
        return file.add(rest).toByteArray();
    }

    /** Loads this class and the others in a new loader, and initializes it. */
    Class<?> load(Assembler... others) throws ClassNotFoundException {
        List<Assembler> all = new ArrayList<>(List.of(others));
        all.add(this);
        return Class.forName(name.replace('/', '.'), true, new Loader(all.toArray(new Assembler[0])));
    }

    private Bytes assemble(String text, Map<String, Integer> labels) {
        Bytes code = new Bytes();
        List<Bytes> handlers = new ArrayList<>();
        for (Iterator<String> words = List.of(text.trim().split("\\s+")).iterator(); words.hasNext(); ) {
            String word = words.next();
            int here = code.size();
            if (word.endsWith(":")) {
                labels.put(word.substring(0, word.length() - 1), here);
            } else if (word.equals("catch")) {
                Bytes handler = new Bytes();
                for (int i = 0; i < 3; i++) handler.u2(labels.getOrDefault(words.next(), 0));
                String caught = words.next();
                handlers.add(handler.u2(caught.equals("any") ? 0 : type(caught)));
            } else if (word.startsWith("if") || word.equals("goto") || word.equals("jsr")) {
                code.u1(opcode(word)).u2(labels.getOrDefault(words.next(), 0) - here);
            } else {
                operands(code.u1(opcode(word)), word, words);
            }
        }
        return new Bytes().u2(8).u2(8).u4(code.size()).add(code).table(handlers).u2(0);
    }

    private void operands(Bytes code, String mnemonic, Iterator<String> words) {
        switch (mnemonic) {
            case "iload", "lload", "fload", "dload", "aload", "istore", "lstore", "fstore", "dstore", "astore", "ret",
                "bipush", "newarray" -> code.u1(Integer.parseInt(words.next()));
            case "iinc" -> code.u1(Integer.parseInt(words.next())).u1(Integer.parseInt(words.next()));
            case "sipush" -> code.u2(Integer.parseInt(words.next()));
            case "ldc" -> code.u1(constant(new Bytes().u1(8).u2(utf8(words.next()))));
            case "new", "anewarray", "checkcast", "instanceof" -> code.u2(type(words.next()));
            case "getstatic", "putstatic", "getfield", "putfield" -> code.u2(member(9, words.next()));
            case "invokevirtual", "invokespecial", "invokestatic" -> code.u2(member(10, words.next()));
            // Only methods with no parameters are called this way.
            case "invokeinterface" -> code.u2(member(11, words.next())).u1(1).u1(0);
            default -> { }
        }
    }

    private static int opcode(String mnemonic) {
        if (!OPCODES.contains(mnemonic)) throw new IllegalArgumentException(mnemonic);
        return OPCODES.indexOf(mnemonic);
    }

    private static String shortForms(String action) {
        StringBuilder names = new StringBuilder();
        for (int i = 0; i < 20; i++) names.append("ilfda".charAt(i / 4)).append(action).append('_').append(i % 4).append(' ');
        return names.toString();
    }

    private int member(int tag, String reference) {
        String[] parts = reference.split("[.:]");
        int nameAndType = constant(new Bytes().u1(12).u2(utf8(parts[1])).u2(utf8(parts[2])));
        return constant(new Bytes().u1(tag).u2(type(parts[0])).u2(nameAndType));
    }

    private int type(String internalName) {
        return constant(new Bytes().u1(7).u2(utf8(internalName)));
    }

    private int utf8(String text) {
        Bytes bytes = new Bytes().u1(1);
        try {
            new DataOutputStream(bytes).writeUTF(text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return constant(bytes);
    }

    private int constant(Bytes constant) {
        String key = constant.toString(java.nio.charset.StandardCharsets.ISO_8859_1);
        if (poolIndexes.putIfAbsent(key, pool.size() + 1) == null) pool.add(constant);
        return poolIndexes.get(key);
    }
}
