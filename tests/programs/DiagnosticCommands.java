// flags: -Djdk.attach.allowAttachSelf=true --add-exports=jdk.attach/sun.tools.attach=ALL-UNNAMED -Dword=given
import com.sun.tools.attach.VirtualMachine;
import java.io.InputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.*;
import javax.management.ObjectName;

/** Commands answer through the bean and through jcmd's socket, and only the socket's can write files. */
public class DiagnosticCommands {
    static Object[] kept = {new DiagnosticCommands(), new DiagnosticCommands(), new DiagnosticCommands()};

    static String ask(String operation, String... arguments) throws Exception {
        ObjectName bean = new ObjectName("com.sun.management:type=DiagnosticCommand");
        String[] signature = {String[].class.getName()};
        return (String) ManagementFactory.getPlatformMBeanServer().invoke(bean, operation, new Object[] {arguments}, signature);
    }

    static String jcmd(VirtualMachine target, String line) throws Exception {
        try (InputStream reply = (InputStream) target.getClass().getMethod("executeJCmd", String.class).invoke(target, line)) {
            return new String(reply.readAllBytes());
        }
    }

    public static void main(String[] arguments) throws Exception {
        Show.line("counted", ask("gcClassHistogram").matches("(?s).*: +3 +\\d+ +DiagnosticCommands\\s.*"));
        Show.line("threads", ask("threadPrint", "-l").contains("DiagnosticCommands.ask"));
        Show.failure("dump through the bean", () -> ask("gcHeapDump", "bean.hprof"));

        VirtualMachine self = VirtualMachine.attach(Long.toString(ProcessHandle.current().pid()));
        Show.line("properties", jcmd(self, "VM.system_properties").contains("word=given"));
        Show.line("flags", jcmd(self, "VM.flags").contains("-XX:MaxHeapSize="), jcmd(self, "VM.command_line").contains("-Dword=given"));
        Show.line("help", jcmd(self, "help").contains("GC.heap_dump"));
        jcmd(self, "GC.heap_dump \"two words.hprof\"");
        Show.line("dump", Files.size(Path.of("two words.hprof")) > 0);
        Show.line("listed", VirtualMachine.list().stream().filter(one -> one.id().equals(self.id())).map(one -> one.displayName()).toList());
        Show.failure("unknown", () -> jcmd(self, "No.such_command"));
    }
}
