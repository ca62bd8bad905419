import java.lang.invoke.MethodType;
import java.lang.reflect.*;

/** The JVM's way to call a method. In the DEX file, generated smali takes this class's place. */
public class Invoker {
    static String lastSignature;
    static Executable last;

    static Executable find(String owner, String signature) throws Exception {
        int open = signature.indexOf('(');
        String name = signature.substring(0, open);
        Class<?>[] types = MethodType.fromMethodDescriptorString(signature.substring(open), null).parameterArray();
        Class<?> type = signature.startsWith("toString()") ? Object.class : Class.forName(owner);
        return name.equals("<init>") ? type.getConstructor(types) : type.getMethod(name, types);
    }

    public static Object call(int id, String owner, String signature, Object receiver, Object[] args) throws Throwable {
        if (signature != lastSignature)
            last = find(owner, signature);
        lastSignature = signature;
        try {
            return last instanceof Method ? ((Method)last).invoke(receiver, args)
                                          : ((Constructor<?>)last).newInstance(args);
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }
}
