/** The demo's application: ordinary Spring code, as a user of the starter would write it. */
@NullMarked
package dev.secondwind.demo.shop;

import org.jspecify.annotations.NullMarked;
