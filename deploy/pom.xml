<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.keelmq</groupId>
    <artifactId>keelmq</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>keelmq-deploy</artifactId>
  <packaging>pom</packaging>
  <description>The ways to run KeelMQ.</description>

  <modules>
    <module>console</module>
    <module>cli</module>
    <module>distribution</module>
    <module>examples</module>
    <module>testcontainers</module>
  </modules>
</project>
