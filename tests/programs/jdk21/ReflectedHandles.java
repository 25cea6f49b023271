import java.lang.invoke.*;
import java.lang.reflect.InvocationTargetException;

/** Reflection cannot call a signature-polymorphic method. */
public class ReflectedHandles {
    static void call(Class<?> type, String name, Object handle) throws ReflectiveOperationException {
        try {
            type.getMethod(name, Object[].class).invoke(handle, (Object) new Object[0]);
        } catch (InvocationTargetException e) {
            System.out.println(name + ": " + e.getCause().getClass().getSimpleName());
        }
    }

    public static void main(String[] arguments) throws ReflectiveOperationException {
        call(MethodHandle.class, "invoke", MethodHandles.zero(int.class));
        call(VarHandle.class, "getAndAdd", MethodHandles.arrayElementVarHandle(int[].class));
    }
}
