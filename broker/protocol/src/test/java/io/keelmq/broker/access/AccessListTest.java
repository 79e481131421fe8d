package io.keelmq.broker.access;

import static org.assertj.core.api.Assertions.assertThat;

import io.keelmq.proto.access.AccessPage;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class AccessListTest {
    private final AccessList access = new AccessList();

    @Test
    void aUserThatANewListingLeavesOutGoesWithItsLastPage() {
        access.apply(page(1, "ann", "bob", "eve").setVersion(1).build());
        List<String> told = new ArrayList<>();
        Stream.of("ann", "eve").forEach(user -> access.watch(user, () -> told.add(user)));

        access.beginListing();
        access.apply(page(2, "ann").build());
        assertThat(access.user("bob")).isNotNull();
        access.apply(page(2, "bob").setVersion(1).build());

        assertThat(access.user("bob")).isNotNull();
        assertThat(access.user("eve")).isNull();
        assertThat(told).containsExactly("eve");
    }

    @Test
    void aDeposedNameserverBringsNoUserBack() {
        access.apply(page(2, "ann").setVersion(1).build());

        access.beginListing();
        access.apply(page(1, "eve").setVersion(9).build());

        assertThat(access.user("ann")).isNotNull();
        assertThat(access.user("eve")).isNull();
    }

    private static AccessPage.Builder page(int term, String... users) {
        AccessPage.Builder page = AccessPage.newBuilder().setTerm(term);
        Stream.of(users).forEach(name -> page.addUsersBuilder().setName(name));
        return page;
    }
}
