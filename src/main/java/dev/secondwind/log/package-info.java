/** Logging that stays readable when thousands of messages fail each second. */
@NullMarked
package dev.secondwind.log;

import org.jspecify.annotations.NullMarked;
