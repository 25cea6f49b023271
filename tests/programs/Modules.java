// flags: --add-opens java.base/java.util=ALL-UNNAMED --add-exports=java.base/jdk.internal.misc=ALL-UNNAMED
import java.io.*;
import java.lang.module.*;
import java.util.*;

/** The boot layer, the options that change it, and the VM's checks between the modules of a new layer. */
public class Modules {
    static final int STATIC = Assembler.PUBLIC | Assembler.STATIC;

    static ModuleFinder finder(ModuleDescriptor... descriptors) {
        Map<String, ModuleReference> references = new HashMap<>();
        for (ModuleDescriptor descriptor : descriptors) {
            references.put(descriptor.name(), new ModuleReference(descriptor, null) {
                public ModuleReader open() throws IOException { throw new IOException("not read"); }
            });
        }
        return new ModuleFinder() {
            public Optional<ModuleReference> find(String name) { return Optional.ofNullable(references.get(name)); }
            public Set<ModuleReference> findAll() { return Set.copyOf(references.values()); }
        };
    }

    static Assembler calling(String name, String target) {
        return new Assembler(name).method(STATIC, "run", "()Z", "invokestatic " + target + ":()Z ireturn");
    }

    public static void main(String[] arguments) throws Exception {
        Show.line("modules", int[].class.getModule(), java.sql.Date.class.getModule(), Modules.class.getModule().isNamed());
        Show.failure("opened", () -> ArrayList.class.getDeclaredField("size").setAccessible(true));
        Show.outcome("exported", () -> calling("T", "jdk/internal/misc/VM.isBooted").load().getMethod("run").invoke(null));
        Show.line("service", ServiceLoader.load(java.util.spi.ToolProvider.class).stream().anyMatch(tool -> tool.get().name().equals("jar")));

        ModuleFinder finder = finder(ModuleDescriptor.newModule("app").exports("app").build(),
            ModuleDescriptor.newModule("lib").exports("api").packages(Set.of("inner")).build());
        ClassLoader loader = new Assembler.Loader(
            new Assembler("api/Api").method(STATIC, "get", "()Z", "iconst_1 ireturn"),
            new Assembler("inner/Inner").method(STATIC, "get", "()Z", "iconst_1 ireturn"),
            calling("app/Unread", "api/Api.get"), calling("app/Read", "api/Api.get"),
            calling("app/Concealed", "inner/Inner.get"), calling("app/Exported", "inner/Inner.get"));
        Configuration configuration = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), Set.of("app", "lib"));
        ModuleLayer.Controller controller = ModuleLayer.defineModules(configuration, List.of(ModuleLayer.boot()), name -> loader);
        Module app = loader.loadClass("app.Read").getModule(), lib = controller.layer().findModule("lib").get();
        for (String name : List.of("Unread", "Read", "Concealed", "Exported")) {
            if (name.equals("Read")) controller.addReads(app, lib);
            if (name.equals("Exported")) controller.addExports(lib, "inner", app);
            Show.outcome(name, () -> loader.loadClass("app." + name).getMethod("run").invoke(null));
        }
        ModuleFinder intruder = finder(ModuleDescriptor.newModule("intruder").packages(Set.of("java.own")).build());
        Configuration reserved = ModuleLayer.boot().configuration().resolve(intruder, ModuleFinder.of(), Set.of("intruder"));
        Show.failure("reserved package", () -> ModuleLayer.boot().defineModules(reserved, name -> loader));
    }
}
