package io.keelmq.console;

import io.keelmq.client.Permission;
import io.keelmq.client.UserInfo;
import io.keelmq.console.Routes.Done;
import io.keelmq.proto.config.Sizes;
import java.util.List;
import java.util.stream.Stream;

/** Users, their permissions and their quotas. */
final class UserPages {
    private static final String LIST = "/users";

    record Listing(List<UserInfo> users, Paging paging) {}

    private UserPages() {}

    static void addTo(Routes routes) {
        routes.page(LIST, visit -> {
            List<UserInfo> users = visit.user() == null
                    ? List.of()
                    : visit.admin().listUsers().stream()
                            .filter(user -> user.name().contains(visit.text("search")))
                            .toList();
            Paging paging = Paging.of(visit, users.size());
            visit.show("users", new Listing(paging.cut(users), paging));
        });
        routes.change(
                "/users/create",
                _ -> new Form("Create a user", "Create", LIST)
                        .says("A new user may do nothing until it is granted a permission.")
                        .field("text", "user", "Name", "", "")
                        .field("password", "secret", "Secret", "", "8 to 1,024 characters.")
                        .checkbox(
                                "certificate",
                                "Logs in with a certificate instead",
                                false,
                                "Its common name must be the user's name."),
                visit -> {
                    visit.admin()
                            .createUser(visit.text("user"), visit.has("certificate") ? null : visit.required("secret"));
                    return new Done("Created user " + visit.text("user") + ".", LIST);
                });
        routes.change(
                "/user/secret",
                visit -> new Form("Change the secret of " + user(visit), "Change the secret", LIST)
                        .says("The user's connections end, and the old secret no longer works.")
                        .field("password", "secret", "New secret", "", "8 to 1,024 characters.")
                        .irreversible(),
                visit -> {
                    visit.admin().changeSecret(user(visit), visit.required("secret"));
                    return new Done("Changed the secret of user " + user(visit) + ".", LIST);
                });
        routes.change(
                "/user/delete",
                visit -> new Form("Delete user " + user(visit), "Delete the user", LIST)
                        .says("Its permissions are deleted too, and its connections end.")
                        .irreversible(),
                visit -> {
                    visit.admin().deleteUser(user(visit));
                    return new Done("Deleted user " + user(visit) + ".", LIST);
                });
        routes.change("/user/quota", UserPages::askForQuota, visit -> {
            long produce = TopicPages.size(visit, "produce");
            long consume = TopicPages.size(visit, "consume");
            visit.admin().setQuota(user(visit), produce, consume);
            return new Done(
                    "Set the quotas of user " + user(visit) + ": " + quota(produce) + " to produce, " + quota(consume)
                            + " to consume.",
                    LIST);
        });
        addPermissions(routes);
    }

    static String quota(long bytesPerSecond) {
        return bytesPerSecond == 0 ? "no limit" : Sizes.format(bytesPerSecond) + "/s";
    }

    /** Such as {@code consume topic shop.*}. */
    static String describe(Permission permission) {
        String what = Text.word(permission.action()) + " " + Text.word(permission.resource());
        return permission.resource() == Permission.Resource.CLUSTER ? what : what + " " + Text.line(names(permission));
    }

    static String revokeUrl(UserInfo user, Permission permission) {
        return Links.to(
                "/user/revoke",
                "user",
                user.name(),
                "action",
                Text.word(permission.action()),
                "resource",
                Text.word(permission.resource()),
                "name",
                names(permission));
    }

    private static String names(Permission permission) {
        return permission.prefix()
                + (permission.isExact() || permission.prefix().endsWith("*") ? "" : "*");
    }

    private static void addPermissions(Routes routes) {
        routes.change(
                "/user/grant",
                visit -> new Form("Grant a permission to " + user(visit), "Grant", LIST)
                        .choice(
                                "action",
                                "Action",
                                Stream.of(Permission.Action.values())
                                        .map(Text::word)
                                        .toList(),
                                "")
                        .choice(
                                "resource",
                                "Resource",
                                Stream.of(Permission.Resource.values())
                                        .map(Text::word)
                                        .toList(),
                                "To administer the cluster is to be allowed everything.")
                        .field(
                                "text",
                                "name",
                                "Name or prefix",
                                "",
                                "Such as orders, shop.* or * for all. Empty for the cluster."),
                visit -> {
                    visit.admin().grant(user(visit), permission(visit));
                    return new Done("Allowed user " + user(visit) + " to " + describe(permission(visit)) + ".", LIST);
                });
        routes.change(
                "/user/revoke",
                visit -> new Form("Revoke a permission of " + user(visit), "Revoke", LIST)
                        .says("The user may no longer " + describe(permission(visit))
                                + ", on open connections either."),
                visit -> {
                    visit.admin().revoke(user(visit), permission(visit));
                    return new Done(
                            "User " + user(visit) + " may no longer " + describe(permission(visit)) + ".", LIST);
                });
    }

    private static Form askForQuota(Visit visit) {
        UserInfo user = visit.admin().listUsers().stream()
                .filter(found -> found.name().equals(user(visit)))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("there is no user '" + user(visit) + "'"));
        String help = "Bytes a second at each broker, such as 10MiB. Empty for no limit.";
        return new Form("Set the quotas of " + user.name(), "Set quotas", LIST)
                .field("text", "produce", "Produce", TopicPages.exactly(user.produceQuota()), help)
                .field("text", "consume", "Consume", TopicPages.exactly(user.consumeQuota()), help);
    }

    /** A name that was forgotten must not grant all of them. */
    private static Permission permission(Visit visit) {
        Permission.Resource resource = constant(Permission.Resource.values(), visit, "resource");
        return new Permission(
                constant(Permission.Action.values(), visit, "action"),
                resource,
                resource == Permission.Resource.CLUSTER ? visit.text("name") : visit.required("name"));
    }

    private static <E extends Enum<E>> E constant(E[] constants, Visit visit, String field) {
        return Stream.of(constants)
                .filter(constant -> Text.word(constant).equals(visit.text(field)))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("choose the " + field + " from the list"));
    }

    private static String user(Visit visit) {
        return visit.required("user");
    }
}
