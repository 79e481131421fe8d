package io.keelmq.proto.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.ongres.scram.common.ClientFirstMessage;
import com.ongres.scram.common.ScramFunctions;
import com.ongres.scram.common.ScramMechanism;
import com.ongres.scram.common.ServerFinalMessage;
import com.ongres.scram.common.ServerFirstMessage;
import com.ongres.scram.common.exception.ScramParseException;
import io.keelmq.proto.access.ScramVerifier;
import io.keelmq.proto.base.ProblemCode;
import io.keelmq.proto.wire.ProblemException;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/** The server's side of one login, without channel binding. A malformed message is a {@link ProblemException}. */
public final class ScramServer {
    private static final int MAX_MESSAGE_LENGTH = 1_024;
    private static final int HEADER_LENGTH = "n,,".length();
    private static final String PROOF = ",p=";

    private final ScramMechanism mechanism;
    private final String first;
    private final ClientFirstMessage parsed;
    private final List<ScramVerifier> verifiers;
    private final ServerFirstMessage challenge;

    /** Kafka's clients may choose SHA-512. */
    public ScramServer(boolean sha512, String first, Function<String, List<ScramVerifier>> lookup) {
        this(sha512 ? ScramMechanism.SCRAM_SHA_512 : ScramMechanism.SCRAM_SHA_256, ScramKeys.nonce(), first, lookup);
    }

    /** {@code lookup} gives the verifiers that a name may log in with: at least one, all with the same salt. */
    public ScramServer(String first, Function<String, List<ScramVerifier>> lookup) {
        this(ScramKeys.MECHANISM, ScramKeys.nonce(), first, lookup);
    }

    ScramServer(ScramMechanism mechanism, String nonce, String first, Function<String, List<ScramVerifier>> lookup) {
        this.mechanism = mechanism;
        this.first = first;
        parsed = parse(first);
        verifiers = lookup.apply(parsed.getUsername());
        challenge = new ServerFirstMessage(
                parsed.getClientNonce(),
                nonce,
                base64(verifiers.get(0).getSalt().toByteArray()),
                verifiers.get(0).getIterations());
    }

    /** It does not repeat the name, in case that was a secret in the wrong place. */
    public static ProblemException wrongSecret() {
        return ProblemException.permanent(
                ProblemCode.UNAUTHENTICATED, "the user is unknown or the secret is wrong; check both");
    }

    public String challenge() {
        return challenge.toString();
    }

    /** The server's last message if the proof is right, and otherwise empty. */
    public Optional<String> verify(String last) {
        String header = first.substring(0, HEADER_LENGTH);
        String start = "c=" + base64(header.getBytes(UTF_8)) + ",r=";
        // librdkafka before 2.6.1 repeats its own nonce. The proof still covers the server's, so it cannot be replayed.
        String repeating = start + parsed.getClientNonce() + challenge.getNonce();
        String withoutProof = last.startsWith(repeating) ? repeating : start + challenge.getNonce();
        if (last.length() > MAX_MESSAGE_LENGTH || !last.startsWith(withoutProof + PROOF)) {
            return Optional.empty();
        }
        byte[] proof;
        try {
            proof = Base64.getDecoder().decode(last.substring(withoutProof.length() + PROOF.length()));
        } catch (IllegalArgumentException e) {
            throw malformed();
        }
        String authMessage = first.substring(header.length()) + "," + challenge + "," + withoutProof;
        return verifiers.stream()
                .filter(it -> proof.length > 0
                        && it.getStoredKey().size() == proof.length
                        && ScramFunctions.verifyClientProof(
                                mechanism, proof, it.getStoredKey().toByteArray(), authMessage))
                .findFirst()
                .map(it -> ScramFunctions.serverSignature(
                        mechanism, it.getServerKey().toByteArray(), authMessage))
                .map(signature -> new ServerFinalMessage(signature).toString());
    }

    private static ClientFirstMessage parse(String first) {
        if (first.length() > MAX_MESSAGE_LENGTH || !(first.startsWith("n,,") || first.startsWith("y,,"))) {
            throw malformed();
        }
        try {
            return ClientFirstMessage.parseFrom(first);
        } catch (ScramParseException | RuntimeException e) {
            throw malformed();
        }
    }

    private static ProblemException malformed() {
        return ProblemException.permanent(
                ProblemCode.UNAUTHENTICATED, "the login is not SCRAM, or asks for channel binding or another identity");
    }

    private static String base64(byte[] bytes) {
        return Base64.getEncoder().encodeToString(bytes);
    }
}
