package dev.secondwind.envelope;

/**
 * What a copy that is to come back says about its next delivery.
 *
 * @param due in epoch milliseconds
 * @param hopping whether it may come back before that, and then has to wait again
 * @param suspect whether it seems to have killed its consumer
 */
public record NextDelivery(int attempt, long due, boolean hopping, boolean suspect) {}
