package io.keelmq.console;

import io.javalin.http.Context;
import io.javalin.http.Handler;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpStatus;
import java.util.HashSet;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Keeps other web sites from using the console through an operator's browser. It sees every request first. */
final class Guard implements Handler {
    /** No inline script or style, so text that escaped into a page could still not run. Bootstrap's icons are data URLs. */
    private static final String POLICY =
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:;"
                    + " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

    /** Another site can point a name of its own at this server, but not an address. */
    private static final Pattern ADDRESS = Pattern.compile("\\d{1,3}(\\.\\d{1,3}){3}|\\[[0-9a-f:.]+]");

    private final Set<String> names = new HashSet<>(Set.of("localhost"));

    Guard(Console.Access access) {
        names.add(access.listen().getHostString().toLowerCase(Locale.ROOT));
        access.hosts().forEach(host -> names.add(host.toLowerCase(Locale.ROOT)));
    }

    @Override
    public void handle(Context http) {
        http.header("Content-Security-Policy", POLICY)
                .header("X-Content-Type-Options", "nosniff")
                .header("Cross-Origin-Resource-Policy", "same-origin")
                .header("Referrer-Policy", "same-origin")
                .header("Cache-Control", "no-store");
        String host = Objects.requireNonNullElse(http.header("Host"), "").toLowerCase(Locale.ROOT);
        String name = host.replaceFirst(":\\d+$", "");
        boolean probe = http.path().equals("/health/live") || http.path().equals("/health/ready");
        boolean reads = http.method().equals(HandlerType.GET) || http.method().equals(HandlerType.HEAD);
        if (!probe && !names.contains(name) && !ADDRESS.matcher(name).matches()) {
            refuse(http, "The console does not answer to this host name. If it should, start it with --host NAME.");
        } else if (!reads && !isOwn(http.header("Origin"), host, http.req().isSecure())) {
            refuse(http, "A change must come from one of the console's own pages.");
        }
    }

    /** A proxy may have ended the browser's TLS. */
    private static boolean isOwn(@Nullable String origin, String host, boolean secure) {
        return ("https://" + host).equals(origin) || (!secure && ("http://" + host).equals(origin));
    }

    private static void refuse(Context http, String reason) {
        http.status(HttpStatus.FORBIDDEN).result(reason + "\n").skipRemainingHandlers();
    }
}
