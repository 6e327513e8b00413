<configuration>
  <!-- The run sends each application's standard error to a file beside its records. -->
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <target>System.err</target>
    <encoder><pattern>%d{HH:mm:ss.SSS} %-5level [%thread] %logger{30} %msg%n%ex{3}</pattern></encoder>
  </appender>
  <logger name="org.springframework.amqp.rabbit.retry" level="ERROR"/>
  <root level="INFO"><appender-ref ref="console"/></root>
</configuration>
