/** Throwaway brokers and the tools around them, shared by the tests, the demo and the benchmark. */
@NullMarked
package dev.secondwind.rig;

import org.jspecify.annotations.NullMarked;
