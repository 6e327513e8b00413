/** Runs applications on a throwaway broker and checks what becomes of their messages. */
@NullMarked
package dev.secondwind.demo;

import org.jspecify.annotations.NullMarked;
