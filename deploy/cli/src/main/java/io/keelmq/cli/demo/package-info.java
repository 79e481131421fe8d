/**
 * The demo: a throwaway cluster, a producer, a reader that keeps up and one that starts late. The main thread
 * sends and tells the story, and each reader has a thread.
 */
@NullMarked
package io.keelmq.cli.demo;

import org.jspecify.annotations.NullMarked;
