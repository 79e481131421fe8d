<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
         xsi:schemaLocation="http://maven.apache.org/POM/4.0.0 https://maven.apache.org/xsd/maven-4.0.0.xsd">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>io.keelmq</groupId>
    <artifactId>keelmq</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>keelmq-proto</artifactId>
  <packaging>pom</packaging>
  <description>What clients and servers share.</description>

  <properties>
    <maven.compiler.release>17</maven.compiler.release>
  </properties>

  <modules>
    <module>batch</module>
    <module>wire</module>
    <module>server</module>
  </modules>
</project>
