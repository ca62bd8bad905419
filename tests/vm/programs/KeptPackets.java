import java.nio.*;
import java.util.*;
import java.util.zip.CRC32;

/** Frames and parses a binary packet, and reports faults by their classes' simple names, which R8 must keep. */
public class KeptPackets {
    static class KeptFault extends Exception {}

    static byte[] frame(String line) {
        ByteBuffer packet = ByteBuffer.allocate(32).order(ByteOrder.LITTLE_ENDIAN);
        for (StringTokenizer words = new StringTokenizer(line, " ,"); words.hasMoreTokens();)
            packet.putShort((short)(int)Integer.decode(words.nextToken()));
        CRC32 sum = new CRC32();
        sum.update(packet.array(), 0, packet.position());
        packet.putInt((int)sum.getValue()).flip();
        byte[] bytes = new byte[packet.remaining()];
        packet.get(bytes);
        return bytes;
    }

    public static void main(String[] args) {
        ByteBuffer packet = ByteBuffer.wrap(frame("0x1f, -2 010,#ff"));
        StringJoiner words = new StringJoiner("|", "<", ">");
        BitSet seen = new BitSet();
        try {
            while (true) {
                seen.set(packet.get(packet.position() % 12) & 0xff);
                words.add(Integer.toHexString(packet.getChar()));
            }
        } catch (BufferUnderflowException e) {
            System.out.println(words + " " + seen + " " + e.getClass().getSimpleName());
        }
        System.out.println(" ab\u2003".strip() + Math.cbrt(27) + Map.Entry.class.getSimpleName());
        System.out.println(KeptFault[].class.getSimpleName().endsWith("KeptFault[]"));
    }
}
