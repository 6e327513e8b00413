<configuration>
  <appender name="file" class="ch.qos.logback.core.FileAppender">
    <file>target/bench/bench.log</file>
    <encoder><pattern>%d %-5level [%thread] %logger{30} %msg%n</pattern></encoder>
  </appender>
  <!-- The peers would log each failed message, and be timed on that. The starter logs as it does by default. -->
  <logger name="org.springframework.amqp.rabbit.retry" level="ERROR"/>
  <logger name="org.springframework.amqp.rabbit.listener.ConditionalRejectingErrorHandler" level="ERROR"/>
  <logger name="org.springframework.amqp.listener.ConditionalRejectingErrorHandler" level="ERROR"/>
  <logger name="org.springframework.integration.handler.LoggingHandler" level="OFF"/>
  <root level="INFO"><appender-ref ref="file"/></root>
</configuration>
