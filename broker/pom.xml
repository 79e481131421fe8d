<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.keelmq</groupId>
    <artifactId>keelmq</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>keelmq-broker-parent</artifactId>
  <packaging>pom</packaging>
  <description>The broker: a store, a core that knows no protocol, and the server around them.</description>

  <modules>
    <module>store</module>
    <module>core</module>
    <module>protocol</module>
    <module>kafka</module>
    <module>server</module>
  </modules>
</project>
