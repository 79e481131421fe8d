package io.keelmq.it.tls;

import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatNoException;

import io.keelmq.it.cluster.Authority;
import io.keelmq.it.cluster.Authority.Issued;
import io.keelmq.proto.tls.TlsContext;
import io.netty.pkitesting.CertificateBuilder.Algorithm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PemFilesTest {
    @TempDir
    Path folder;

    @ParameterizedTest
    @CsvSource({"rsa2048, RSA PRIVATE KEY", "ecp256, EC PRIVATE KEY", "ed25519, PRIVATE KEY"})
    void takesKeysAsToolsWriteThemInOneUntidyFile(Algorithm algorithm, String label) throws Exception {
        Issued issued = new Authority(folder, "ours").issue("alice", it -> it.algorithm(algorithm));
        byte[] key =
                Base64.getMimeDecoder().decode(Files.readString(issued.key()).replaceAll("-----.*-----", ""));
        if (!label.equals("PRIVATE KEY")) {
            key = PrivateKeyInfo.getInstance(key).getPrivateKey().getOctets();
        }
        Path both = write("\uFEFFsubject=alice\r\n\r\n" + block(label, key) + Files.readString(issued.certificate()));

        assertThatNoException().isThrownBy(() -> TlsContext.forClient(issued.authority(), both, both));
    }

    @Test
    void namesTheFileAndWhatIsWrongWithIt() throws Exception {
        Issued good = new Authority(folder, "ours").server("alice");

        assertRefused(folder.resolve("absent.pem"), good.key(), "absent.pem does not exist");
        assertRefused(folder, good.key(), "cannot read " + folder);
        assertRefused(good.key(), good.key(), "alice.key has no '-----BEGIN CERTIFICATE-----' block");
        assertRefused(good.certificate(), good.certificate(), "alice.pem has no '-----BEGIN PRIVATE KEY-----' block");
        assertRefused(write(block("CERTIFICATE", new byte[9])), good.key(), "given.pem is damaged");
        assertRefused(good.certificate(), write(block("PRIVATE KEY", new byte[9])), "given.pem is damaged");
        assertRefused(good.certificate(), write(block("ENCRYPTED PRIVATE KEY", new byte[9])), "has a passphrase");
    }

    private static void assertRefused(Path certificate, Path key, String words) {
        assertThatIllegalArgumentException()
                .isThrownBy(() -> TlsContext.forClient(null, certificate, key))
                .withMessageContaining(words);
    }

    private static String block(String label, byte[] content) {
        return "-----BEGIN %s-----\r\n%s\r\n-----END %s-----\r\n"
                .formatted(label, Base64.getMimeEncoder().encodeToString(content), label);
    }

    private Path write(String text) throws IOException {
        return Files.writeString(folder.resolve("given.pem"), text);
    }
}
