package io.keelmq.console;

import gg.jte.ContentType;
import gg.jte.TemplateEngine;
import gg.jte.output.StringOutput;
import io.javalin.http.Context;
import io.keelmq.client.Admin;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeParseException;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One request, with its parameters and its visitor. A bad parameter raises an {@link IllegalArgumentException}. */
final class Visit {
    static final String NOTICE = "done";

    private static final TemplateEngine TEMPLATES = TemplateEngine.createPrecompiled(
            null, ContentType.Html, Visit.class.getClassLoader(), Visit.class.getPackageName());

    final Context http;
    private final @Nullable Session session;

    Visit(Context http, @Nullable Session session) {
        this.http = http;
        this.session = session;
    }

    Session session() {
        return Objects.requireNonNull(session);
    }

    Admin admin() {
        return session().client.admin();
    }

    @Nullable
    String user() {
        return session == null ? null : session.user;
    }

    @Nullable
    String notice() {
        return session == null ? null : session.takeNotice(text(NOTICE));
    }

    /** From the form, or else the URL, exactly as it was sent; empty if it is missing. */
    String raw(String name) {
        String value = http.isFormUrlencoded() ? http.formParam(name) : null;
        return Objects.requireNonNullElse(value == null ? http.queryParam(name) : value, "");
    }

    String text(String name) {
        return raw(name).strip();
    }

    String required(String name) {
        if (raw(name).isEmpty()) {
            throw new IllegalArgumentException("the " + name + " is missing");
        }
        return raw(name);
    }

    boolean has(String name) {
        return !text(name).isEmpty();
    }

    long number(String name) {
        if (!required(name).strip().matches("\\d{1,18}")) {
            throw new IllegalArgumentException(
                    "'" + Text.line(text(name), 40) + "' will not do for '" + name + "'; give a whole number from 0");
        }
        return Long.parseLong(text(name));
    }

    int integer(String name) {
        if (number(name) > Integer.MAX_VALUE) {
            throw new IllegalArgumentException(number(name) + " is too large for '" + name + "'");
        }
        return (int) number(name);
    }

    int integer(String name, int otherwise) {
        return has(name) ? integer(name) : otherwise;
    }

    /** As a browser's field for a date and time sends it, in UTC. */
    Instant time(String name) {
        try {
            LocalDateTime time = LocalDateTime.parse(required(name));
            if (time.getYear() >= 1970 && time.getYear() <= 9999) {
                return time.toInstant(ZoneOffset.UTC);
            }
            throw new IllegalArgumentException("the year " + time.getYear() + " is not between 1970 and 9999");
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(
                    "'" + Text.line(text(name), 40) + "' is not a time; write one such as 2026-03-01T09:30", e);
        }
    }

    /** This page's URL, with these names and values in place of its own. An empty value removes the name. */
    String with(Object... changes) {
        Map<String, Object> query = new LinkedHashMap<>();
        http.queryParamMap().forEach((name, values) -> query.put(name, values.isEmpty() ? "" : values.getFirst()));
        query.remove(NOTICE);
        for (int i = 0; i < changes.length; i += 2) {
            query.put(changes[i].toString(), changes[i + 1]);
        }
        return Links.to(
                http.path(),
                query.entrySet().stream()
                        .flatMap(pair -> Stream.of(pair.getKey(), pair.getValue()))
                        .toArray());
    }

    /** The path and query as they were asked for. */
    String url() {
        return http.path() + (http.queryString() == null ? "" : "?" + http.queryString());
    }

    /** Whether an open page asks, to bring itself up to date. */
    boolean isRefresh() {
        return http.header("HX-Request") != null;
    }

    void show(String template, Object page) {
        StringOutput html = new StringOutput();
        TEMPLATES.render(template + ".jte", Map.of("visit", this, "page", page), html);
        http.contentType("text/html; charset=utf-8").result(html.toString().getBytes(StandardCharsets.UTF_8));
    }
}
