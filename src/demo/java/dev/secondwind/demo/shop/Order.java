package dev.secondwind.demo.shop;

/** @param cardToken a secret, which the console masks by its name */
public record Order(String id, int cents, String currency, String customer, String cardToken) {}
