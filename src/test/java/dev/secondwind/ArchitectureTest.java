package dev.secondwind;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.library.dependencies.SliceAssignment;
import com.tngtech.archunit.library.dependencies.SliceIdentifier;
import java.util.Set;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;
import org.springframework.beans.DirectFieldAccessor;

class ArchitectureTest {

    private static final JavaClasses STARTER = new ClassFileImporter()
            .importUrl(DeadLetter.class.getProtectionDomain().getCodeSource().getLocation());

    @Test
    void packagesAreFreeOfCycles() {
        slices().matching("dev.(**)").should().beFreeOfCycles().check(STARTER);
    }

    @Test
    void theClassesOfAPackageAreFreeOfCycles() {
        slices().assignedFrom(new SliceAssignment() {
                    @Override
                    public SliceIdentifier getIdentifierOf(JavaClass type) {
                        // The API nests its values in its interfaces, which therefore name each other.
                        return STARTER.contain(type.getName())
                                        && !type.getPackageName().equals("dev.secondwind")
                                ? SliceIdentifier.of(topLevel(type).getName())
                                : SliceIdentifier.ignore();
                    }

                    @Override
                    public String getDescription() {
                        return "top-level classes";
                    }
                })
                .should()
                .beFreeOfCycles()
                .check(STARTER);
    }

    @Test
    void theCoreGoesOneWay() {
        layeredArchitecture()
                .consideringOnlyDependenciesInLayers()
                .layer("container")
                .definedBy("dev.secondwind.container")
                .layer("listener")
                .definedBy("dev.secondwind.listener")
                .layer("flow")
                .definedBy("dev.secondwind.flow")
                .layer("retry")
                .definedBy("dev.secondwind.retry")
                .layer("ack")
                .definedBy("dev.secondwind.ack")
                .layer("queue")
                .definedBy("dev.secondwind.queue")
                .whereLayer("container")
                .mayNotBeAccessedByAnyLayer()
                .whereLayer("listener")
                .mayOnlyBeAccessedByLayers("container")
                .whereLayer("flow")
                .mayOnlyBeAccessedByLayers("container")
                .whereLayer("retry")
                .mayOnlyBeAccessedByLayers("container", "listener", "flow")
                .whereLayer("queue")
                .mayNotAccessAnyLayer()
                .check(STARTER);
    }

    @Test
    void noNameIsUsedTwice() {
        assertThat(STARTER.stream()
                        .filter(JavaClass::isTopLevelClass)
                        .map(JavaClass::getSimpleName)
                        .filter(name -> !name.equals("package-info")))
                .isNotEmpty()
                .doesNotHaveDuplicates();
    }

    @Test
    void onlyOneClassReadsPrivateMembers() {
        noClasses()
                .that()
                .resideOutsideOfPackage("dev.secondwind.internals")
                .should()
                .accessTargetWhere(DescribedPredicate.<JavaAccess<?>>describe(
                        "opens a private member",
                        access -> access.getTargetOwner().isAssignableTo(DirectFieldAccessor.class)
                                || Set.of("makeAccessible", "setAccessible", "trySetAccessible", "privateLookupIn")
                                        .contains(access.getName())))
                .check(STARTER);
    }

    @Test
    void thePolicyDoesNoInputOrOutput() {
        noClasses()
                .that()
                .resideInAPackage("dev.secondwind.policy..")
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(
                        "java.io..",
                        "java.net..",
                        "java.nio.file..",
                        "java.nio.channels..",
                        "com.rabbitmq..",
                        "org.springframework.amqp.rabbit..",
                        "org.apache.commons.logging..")
                .check(STARTER);
    }

    @Test
    void everyPackageIsNullMarked() {
        assertThat(STARTER.stream().map(JavaClass::getPackage).distinct())
                .isNotEmpty()
                .allMatch(each -> each.isAnnotatedWith(NullMarked.class));
    }

    private static JavaClass topLevel(JavaClass type) {
        return type.getEnclosingClass().map(ArchitectureTest::topLevel).orElse(type);
    }
}
