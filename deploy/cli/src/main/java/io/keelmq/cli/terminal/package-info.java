/**
 * What every command shares: its streams, tables and JSON, questions, signals, logging and common options. The
 * command's main thread owns them, unless a method says otherwise.
 */
@NullMarked
package io.keelmq.cli.terminal;

import org.jspecify.annotations.NullMarked;
