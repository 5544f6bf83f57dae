import java.io.FileInputStream;
import java.util.List;

// Handles faults and a stack overflow, and starts a thread. The argument `child` also starts a child, `leak` forgets a
// descriptor, and `crash` crashes.
public class Main {
    static FileInputStream forgotten;

    public static void main(String[] arguments) throws Exception {
        List<String> asked = List.of(arguments);
        int caught = 0;
        for (int i = 0; i < 300000; i++)
            try { caught += (i % 5000 == 4999 ? null : "x").length() - 1; } catch (NullPointerException e) { caught++; }
        try { overflow(0); } catch (StackOverflowError e) { caught++; }
        Thread thread = new Thread(() -> System.gc());
        thread.start();
        thread.join();
        System.out.println(caught);
        if (asked.contains("child"))
            System.out.println(new ProcessBuilder("true").start().waitFor());
        if (asked.contains("leak"))
            forgotten = new FileInputStream("/dev/zero");
        if (asked.contains("crash")) {
            java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            ((sun.misc.Unsafe) field.get(null)).putAddress(0, 0);
        }
    }

    static int overflow(int depth) { return overflow(depth + 1) + 1; }
}
