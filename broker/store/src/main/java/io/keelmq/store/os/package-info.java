/**
 * What the store needs from the operating system beyond the JDK: allocation, locked memory and control of the page
 * cache. All of it is optional off Linux. Any thread may call it.
 */
@NullMarked
package io.keelmq.store.os;

import org.jspecify.annotations.NullMarked;
