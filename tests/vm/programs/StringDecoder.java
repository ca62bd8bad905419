import java.io.*;
import java.nio.charset.*;
import java.util.*;

public class StringDecoder {
    static byte[] crypt(byte[] key, byte[] data) {
        int[] box = new int[256];
        Arrays.setAll(box, i -> i);
        for (int i = 0, j = 0; i < 256; i++) {
            j = (j + box[i] + (key[i % key.length] & 255)) & 255;
            int held = box[i];
            box[i] = box[j];
            box[j] = held;
        }
        byte[] out = data.clone();
        for (int i = 0; i < out.length; i++)
            out[i] ^= box[(box[i & 255] + i) & 255];
        return out;
    }
    public static void main(String[] args) throws Exception {
        byte[] key = "clé".getBytes("UTF-8");
        for (String text : new String[] {"", "https://example.com/?q=1", "密码 🔑 ключ", "lone \ud800!"}) {
            String hidden = Base64.getEncoder().encodeToString(crypt(key, text.getBytes(StandardCharsets.UTF_8)));
            System.out.println(hidden + " " +
                               new String(crypt(key, Base64.getDecoder().decode(hidden)), StandardCharsets.UTF_8));
            ByteArrayOutputStream out = new ByteArrayOutputStream();
            for (byte b : text.getBytes(StandardCharsets.UTF_16))
                out.write(String.format("%02X", b).getBytes());
            System.out.println(out);
        }
    }
}
