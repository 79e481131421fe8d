/**
 * The keelmq command: it parses the arguments, runs one subcommand on the main thread, and turns a failure into
 * one line and an exit code.
 */
@NullMarked
package io.keelmq.cli;

import org.jspecify.annotations.NullMarked;
