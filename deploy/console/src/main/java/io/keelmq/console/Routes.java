package io.keelmq.console;

import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.Cookie;
import io.javalin.http.HttpResponseException;
import io.javalin.http.HttpStatus;
import io.javalin.http.SameSite;
import io.keelmq.client.AuthenticationException;
import io.keelmq.client.KeelException;
import io.keelmq.client.PermissionDeniedException;
import io.keelmq.client.UnknownGroupException;
import io.keelmq.client.UnknownTopicException;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Puts the login in front of every page, a question in front of every change, and words on every failure. */
final class Routes {
    private static final Logger LOG = LoggerFactory.getLogger(Routes.class);
    private static final Logger AUDIT = LoggerFactory.getLogger("io.keelmq.console.audit");

    /** A change that was made: one sentence for the visitor and the log, and the page to go on to. */
    record Done(String notice, String next) {}

    /** Why a page cannot be shown. */
    record Failure(HttpStatus status, String title, String reason) {}

    private final RoutesConfig routes;
    private final Sessions sessions;

    Routes(RoutesConfig routes, Sessions sessions) {
        this.routes = routes;
        this.sessions = sessions;
        routes.post("/login", this::logIn);
        routes.post(
                "/logout",
                http -> serve(http, visit -> {
                    if (visit.user() != null) {
                        audit(visit, "Logged out.");
                        sessions.end(visit.session());
                    }
                    http.removeCookie(cookieName(http)).redirect("/", HttpStatus.SEE_OTHER);
                }));
    }

    void page(String path, Consumer<Visit> page) {
        routes.get(path, http -> serve(http, page));
    }

    /** A GET only asks. The POST makes the change, or asks again with the reason why it could not. */
    void change(String path, Function<Visit, Form> question, Function<Visit, Done> change) {
        page(path, visit -> visit.show("form", question.apply(visit)));
        routes.post(
                path,
                http -> serve(http, visit -> {
                    audit(visit, "Asks for " + visit.url());
                    try {
                        Done done = change.apply(visit);
                        audit(visit, done.notice());
                        String notice = Visit.NOTICE + "=" + visit.session().leaveNotice(done.notice());
                        http.redirect(
                                done.next() + (done.next().contains("?") ? "&" : "?") + notice, HttpStatus.SEE_OTHER);
                    } catch (KeelException | IllegalArgumentException e) {
                        Failure failure = explain(e);
                        audit(visit, "Failed: " + failure.reason());
                        if (e instanceof AuthenticationException) {
                            throw e;
                        }
                        askAgain(visit, question, failure);
                    } finally {
                        visit.session().groups.forget();
                    }
                }));
    }

    /** If the question fails too, it is still the change's failure that matters: it may say that half was done. */
    private static void askAgain(Visit visit, Function<Visit, Form> question, Failure failure) {
        try {
            visit.http.status(failure.status());
            visit.show("form", question.apply(visit).failed(failure.reason()));
        } catch (KeelException | IllegalArgumentException e) {
            fail(visit, failure);
        }
    }

    /** Last, since the first route that matches is taken. */
    void addNotFound() {
        routes.get(
                "/*",
                http -> fail(
                        new Visit(http, null),
                        new Failure(HttpStatus.NOT_FOUND, "Not found", "There is no such page.")));
    }

    private void serve(Context http, Consumer<Visit> page) {
        Session session = null;
        try {
            session = sessions.find(http.cookie(cookieName(http)));
            if (session == null) {
                askToLogIn(new Visit(http, null), "");
            } else {
                Visit visit = new Visit(http, session);
                if (!visit.isRefresh()) {
                    session.touch();
                }
                page.accept(visit);
            }
        } catch (AuthenticationException e) {
            Optional.ofNullable(session).ifPresent(sessions::end);
            askToLogIn(new Visit(http, null), Text.sentence(e));
        } catch (RuntimeException e) {
            // A client stays with its cluster, so one that was rebuilt needs a new client.
            if (session != null && session.user == null && e.getClass().equals(KeelException.class)) {
                sessions.end(session);
            }
            fail(new Visit(http, session), explain(e));
        }
    }

    private void logIn(Context http) {
        Visit visit = new Visit(http, null);
        String user = Text.line(visit.text("user"), 80);
        try {
            String token = sessions.logIn(visit.text("user"), visit.required("secret"));
            AUDIT.info("{} from {}: Logged in.", user, http.ip());
            boolean secure = String.valueOf(http.header("Origin")).startsWith("https:");
            http.cookie(new Cookie(cookieName(http), token, "/", -1, secure, true, null, SameSite.STRICT));
            // Only to a page of the console: "//host" and "/\host" would lead a browser away.
            String next = visit.text("next");
            http.redirect(next.matches("/[a-z][a-z/-]*(\\?[\\w%=&.*+-]*)?") ? next : "/", HttpStatus.SEE_OTHER);
        } catch (KeelException | IllegalArgumentException e) {
            AUDIT.info("A login as '{}' from {} failed: {}", user, http.ip(), Text.sentence(e));
            askToLogIn(visit, Text.sentence(e));
        }
    }

    private static void askToLogIn(Visit visit, String reason) {
        visit.http.status(HttpStatus.UNAUTHORIZED).header("HX-Refresh", "true");
        visit.show("login", reason);
    }

    private static void fail(Visit visit, Failure failure) {
        visit.http.status(failure.status());
        if (visit.isRefresh()) {
            visit.http.contentType("text/plain; charset=utf-8").result(failure.reason());
        } else {
            visit.show("failure", failure);
        }
    }

    private static Failure explain(RuntimeException failure) {
        String reason = Text.sentence(failure)
                + (failure instanceof KeelException keel && keel.mayBeStored()
                        ? " The change may have been made all the same."
                        : "");
        return switch (failure) {
            case UnknownTopicException _, UnknownGroupException _ ->
                new Failure(HttpStatus.NOT_FOUND, "Not found", reason);
            case PermissionDeniedException _ -> new Failure(HttpStatus.FORBIDDEN, "Not allowed", reason);
            case KeelException keel
            when keel.isRetriable() ->
                new Failure(HttpStatus.SERVICE_UNAVAILABLE, "The cluster does not answer", reason);
            case KeelException _, IllegalArgumentException _, HttpResponseException _ ->
                new Failure(HttpStatus.BAD_REQUEST, "That cannot be done", reason);
            default -> {
                LOG.error("Cannot show a page", failure);
                yield new Failure(HttpStatus.INTERNAL_SERVER_ERROR, "The console failed", "Its log has the details.");
            }
        };
    }

    private static void audit(Visit visit, String what) {
        AUDIT.info(
                "{} from {}: {}",
                Objects.requireNonNullElse(visit.user(), "(anonymous)"),
                visit.http.ip(),
                Text.line(what, 2_000));
    }

    /** A browser sends a host's cookies to all its ports, so two consoles need two names. */
    private static String cookieName(Context http) {
        return "keelmq-session-" + http.req().getServerPort();
    }
}
