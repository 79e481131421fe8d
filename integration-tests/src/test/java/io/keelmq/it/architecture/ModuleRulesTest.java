package io.keelmq.it.architecture;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.assignableTo;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.belongToAnyOf;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAnyPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackage;
import static com.tngtech.archunit.core.domain.properties.HasName.Predicates.nameMatching;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.MessageLiteOrBuilder;
import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import io.keelmq.broker.core.log.StateMachine;
import io.keelmq.proto.config.Durations;
import io.keelmq.proto.config.Sizes;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ModuleRulesTest {
    private static final JavaClasses PRODUCT = new ClassFileImporter()
            .withImportOption(new ImportOption.DoNotIncludeTests())
            .importPackages("io.keelmq");

    @Test
    void eachModuleUsesOnlyThoseBelowIt() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("proto")
                .definedBy("io.keelmq.proto..")
                .layer("client")
                .definedBy("io.keelmq.client..")
                .layer("replication")
                .definedBy("io.keelmq.replication..")
                .layer("nameserver")
                .definedBy("io.keelmq.nameserver..")
                .layer("store")
                .definedBy("io.keelmq.store..")
                .layer("broker")
                .definedBy("io.keelmq.broker..")
                .layer("console")
                .definedBy("io.keelmq.console..")
                .layer("cli")
                .definedBy("io.keelmq.cli..")
                .whereLayer("proto")
                .mayNotAccessAnyLayer()
                .whereLayer("client")
                .mayOnlyAccessLayers("proto")
                .whereLayer("console")
                .mayOnlyAccessLayers("client", "proto")
                .whereLayer("replication")
                .mayOnlyAccessLayers("proto")
                .whereLayer("nameserver")
                .mayOnlyAccessLayers("proto")
                .whereLayer("store")
                .mayOnlyAccessLayers("proto")
                .whereLayer("broker")
                .mayOnlyAccessLayers("proto", "replication", "store")
                .check(PRODUCT);
    }

    @Test
    void theStoreAndTheBatchFormatKnowNoNetwork() {
        noClasses()
                .that()
                .resideInAnyPackage("io.keelmq.store..", "io.keelmq.proto.batch..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.netty..", "io.grpc..", "com.google.protobuf..")
                .check(PRODUCT);
    }

    @Test
    void theConsoleReachesTheClusterOnlyThroughThePublicSdk() {
        noClasses()
                .that()
                .resideInAPackage("io.keelmq.console..")
                .should()
                .dependOnClassesThat(resideInAnyPackage(
                                "io.keelmq.client.internal..", "io.keelmq.proto..", "io.netty..", "io.grpc..")
                        .and(DescribedPredicate.not(belongToAnyOf(Sizes.class, Durations.class))))
                .check(PRODUCT);
    }

    @Test
    void onlyTheNameserverUsesZooKeeper() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.keelmq.nameserver..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("org.apache.zookeeper..", "org.apache.curator..")
                .check(PRODUCT);
    }

    @Test
    void onlyKafkasProtocolUsesKafkasClasses() {
        noClasses()
                .that()
                .resideOutsideOfPackage("io.keelmq.broker.kafka..")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("org.apache.kafka..")
                .check(PRODUCT);
    }

    @Test
    void oneClassMakesNativeCalls() {
        List<String> callers = PRODUCT.stream()
                .filter(type -> type.getDirectDependenciesFromSelf().stream()
                        .anyMatch(use -> use.getTargetClass().getName().equals("java.lang.foreign.Linker")))
                .map(type -> type.getName().replaceFirst("\\$.*", ""))
                .distinct()
                .toList();

        assertThat(callers).singleElement().asString().startsWith("io.keelmq.store.os.");
    }

    @Test
    void decisionsHaveNoSocketsOrThreads() {
        noClasses()
                .that()
                .resideInAnyPackage("io.keelmq.replication", "io.keelmq.nameserver.election")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("io.netty.channel..", "io.grpc..", "java.net..", "java.util.concurrent..")
                .check(PRODUCT);
    }

    @Test
    void theBrokersCoreKnowsNoProtocol() {
        noClasses()
                .that()
                .resideInAPackage("io.keelmq.broker.core..")
                .should()
                .dependOnClassesThat(assignableTo(MessageLiteOrBuilder.class)
                        .or(nameMatching("io.keelmq.proto.wire.(Frame|Handshake).*"))
                        .or(resideInAnyPackage("io.grpc..", "io.keelmq.replication.."))
                        .or(resideInAPackage("io.keelmq.broker..")
                                .and(resideOutsideOfPackage("io.keelmq.broker.core.."))))
                .check(PRODUCT);
    }

    @Test
    void replicationReadsTheLogWithoutTheConsumersPackages() {
        noClasses()
                .that()
                .resideInAnyPackage("io.keelmq.broker.core.log", "io.keelmq.broker.cluster")
                .should()
                .dependOnClassesThat()
                .resideInAPackage("io.keelmq.broker.core.fetch..")
                .check(PRODUCT);
    }

    @Test
    void stateMachinesHaveNoThreadSocketClockOrStore() {
        noClasses()
                .that()
                .implement(StateMachine.class)
                .should()
                .dependOnClassesThat(
                        resideInAnyPackage("io.netty..", "java.net..", "java.util.concurrent..", "io.keelmq.store..")
                                .or(belongToAnyOf(Thread.class, System.class, Clock.class, Instant.class)))
                .check(PRODUCT);
    }

    @Test
    void theBrokersPackagesFormNoCycle() {
        slices().matching("io.keelmq.broker.(**)").should().beFreeOfCycles().check(PRODUCT);
    }

    @Test
    void theBrokersClassesFormNoCycle() {
        slices().assignedFrom(filesOf("io.keelmq.broker"))
                .should()
                .beFreeOfCycles()
                .check(PRODUCT);
    }

    /** One slice for each source file in a package and those below it. */
    private static SliceAssignment filesOf(String root) {
        return new SliceAssignment() {
            @Override
            public SliceIdentifier getIdentifierOf(JavaClass type) {
                return type.getName().startsWith(root + ".")
                        ? SliceIdentifier.of(type.getName().replaceFirst("\\$.*", ""))
                        : SliceIdentifier.ignore();
            }

            @Override
            public String getDescription() {
                return "the files of " + root;
            }
        };
    }

    @Test
    void theSdkShowsNothingInternal() {
        Stream<String> leaks = PRODUCT.stream()
                .filter(type -> type.getPackageName().equals("io.keelmq.client") && isPublic(type))
                .flatMap(type -> type.getMembers().stream())
                .filter(member -> member.getModifiers().contains(JavaModifier.PUBLIC))
                .filter(member -> member.getAllInvolvedRawTypes().stream().anyMatch(ModuleRulesTest::isInternal))
                .map(member -> member.getFullName());

        assertThat(leaks).isEmpty();
    }

    private static boolean isPublic(JavaClass type) {
        return type.getModifiers().contains(JavaModifier.PUBLIC);
    }

    private static boolean isInternal(JavaClass type) {
        return Stream.of("io.keelmq.client.internal", "io.keelmq.proto", "io.netty", "io.grpc", "com.google")
                .anyMatch(type.getPackageName()::startsWith);
    }
}
