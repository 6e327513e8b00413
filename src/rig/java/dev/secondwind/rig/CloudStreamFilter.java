package dev.secondwind.rig;

import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.autoconfigure.AutoConfigurationImportFilter;
import org.springframework.boot.autoconfigure.AutoConfigurationMetadata;
import org.springframework.context.EnvironmentAware;
import org.springframework.core.env.Environment;

/** Cloud Stream is on the class path of every application here. Only those that ask for it pay for its start-up. */
public final class CloudStreamFilter implements AutoConfigurationImportFilter, EnvironmentAware {

    private static final Pattern OF_CLOUD_STREAM =
            Pattern.compile("org\\.springframework\\.(cloud|boot\\.integration|boot\\.amqp)\\..*");

    private boolean wanted;

    @Override
    public void setEnvironment(Environment environment) {
        wanted = environment.containsProperty("spring.cloud.function.definition")
                || environment.containsProperty("spring.cloud.stream.pollable-source")
                || environment.getProperty("rig.cloud-stream", Boolean.class, false);
    }

    @Override
    public boolean[] match(@Nullable String[] configurations, AutoConfigurationMetadata metadata) {
        boolean[] kept = new boolean[configurations.length];
        for (int i = 0; i < kept.length; i++) {
            kept[i] = wanted
                    || configurations[i] == null
                    || !OF_CLOUD_STREAM.matcher(configurations[i]).matches();
        }
        return kept;
    }
}
