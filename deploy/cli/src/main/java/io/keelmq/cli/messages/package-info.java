/**
 * The commands that send and print messages, and the two formats they use: lines and JSON lines. The main thread
 * does all the reading and writing.
 */
@NullMarked
package io.keelmq.cli.messages;

import org.jspecify.annotations.NullMarked;
