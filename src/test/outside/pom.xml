<?xml version="1.0" encoding="UTF-8"?>
<!-- Built by bin/check-outside, which installs the starter as version 0 of a group of its own. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>org.springframework.boot</groupId>
    <artifactId>spring-boot-starter-parent</artifactId>
    <version>4.2.0</version>
    <relativePath/>
  </parent>

  <groupId>example</groupId>
  <artifactId>outside</artifactId>
  <version>1</version>

  <dependencies>
    <dependency>
      <groupId>${starter.group}</groupId>
      <artifactId>secondwind-spring-boot-starter</artifactId>
      <version>0</version>
    </dependency>
  </dependencies>

  <build>
    <finalName>outside</finalName>
    <plugins>
      <plugin>
        <groupId>org.springframework.boot</groupId>
        <artifactId>spring-boot-maven-plugin</artifactId>
      </plugin>
    </plugins>
  </build>
</project>
