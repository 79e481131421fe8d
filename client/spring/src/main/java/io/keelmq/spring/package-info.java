/**
 * KeelMQ in Spring Boot: {@link io.keelmq.spring.KeelTemplate} sends, and {@link io.keelmq.spring.KeelListener} marks
 * the methods that consume. The client connects when it is first needed, so an application starts without the cluster.
 */
@NullMarked
package io.keelmq.spring;

import org.jspecify.annotations.NullMarked;
