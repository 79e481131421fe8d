package io.keelmq.cli.messages;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class LineReaderTest {
    /** In this test each character stands for one byte. */
    private static final String MARK = "\u00EF\u00BB\u00BF";

    @ParameterizedTest
    @ValueSource(strings = {"a\n b \n", "a\n b ", "a\r\n b \r\n", MARK + "a\r\n b "})
    void textFromAnyEditorGivesTheSameLines(String text) throws IOException {
        assertThat(lines(new LineReader(stream(text), 100, false))).containsExactly("a", " b ");
    }

    @Test
    void keepsEmptyLinesAndBytesThatAreNotText() throws IOException {
        assertThat(lines(new LineReader(stream("\n\u00FF\0\rx\n\n"), 100, false)))
                .containsExactly("", "\u00FF\0\rx", "");
    }

    @Test
    void anEmptyFileHasNoLinesEvenWithAMark() throws IOException {
        assertThat(lines(new LineReader(stream(""), 100, false))).isEmpty();
        assertThat(lines(new LineReader(stream(MARK), 100, false))).isEmpty();
    }

    @Test
    void exactKeepsWhatWindowsAdds() throws IOException {
        assertThat(lines(new LineReader(stream(MARK + "a\r\n"), 100, true))).containsExactly(MARK + "a\r");
    }

    @Test
    void refusesUtf16() {
        LineReader reader = new LineReader(new ByteArrayInputStream("a\n".getBytes(UTF_16)), 100, false);

        assertThatThrownBy(reader::next).hasMessageContaining("save the file as UTF-8");
    }

    @Test
    void refusesLinesThatEndWithCrAlone() {
        assertThatThrownBy(new LineReader(stream("a\rb\r"), 100, false)::next).hasMessageContaining("has no LF");
    }

    @Test
    void namesTheLineThatIsTooLong() throws IOException {
        LineReader reader = new LineReader(stream("1234\r\n12345\n"), 4, false);

        assertThat(reader.next()).hasSize(4);
        assertThatThrownBy(reader::next).hasMessageContaining("line 2 is too large");
    }

    @Test
    void givesUpOnALineThatNeverEnds() {
        InputStream endless = new InputStream() {
            @Override
            public int read() {
                return 'x';
            }

            @Override
            public int read(byte[] into, int offset, int length) {
                return length;
            }
        };

        assertThatThrownBy(new LineReader(endless, 1 << 20, false)::next).hasMessageContaining("line 1 is too large");
    }

    @Test
    void cutsLongLinesWhenAsked() throws IOException {
        assertThat(lines(LineReader.cutting(stream("abc\nabcdefg\nabcdef"), 3)))
                .containsExactly("abc", "abc", "def", "g", "abc", "def");
    }

    @Test
    void returnsALineWithoutWaitingForMore() throws IOException {
        try (PipedOutputStream typing = new PipedOutputStream()) {
            LineReader reader = new LineReader(new PipedInputStream(typing), 100, false);
            typing.write("a\nunfinished".getBytes(UTF_8));

            assertThat(reader.next()).asString(UTF_8).isEqualTo("a");
        }
    }

    @Test
    void linesSurviveTheBufferMovingAndGrowing() throws IOException {
        long seed = System.nanoTime();
        Random random = new Random(seed);
        List<String> written = Stream.generate(() ->
                        Character.toString('a' + random.nextInt(26)).repeat(random.nextInt(1 << random.nextInt(21))))
                .limit(200)
                .toList();

        List<String> read = lines(new LineReader(stream(String.join("\n", written) + "\n"), 1 << 20, false));

        assertThat(read.equals(written)).as("seed %d", seed).isTrue();
    }

    private static InputStream stream(String bytes) {
        return new ByteArrayInputStream(bytes.getBytes(ISO_8859_1));
    }

    private static List<String> lines(LineReader reader) throws IOException {
        List<String> lines = new ArrayList<>();
        for (byte[] line; (line = reader.next()) != null; ) {
            lines.add(new String(line, ISO_8859_1));
        }
        return lines;
    }
}
