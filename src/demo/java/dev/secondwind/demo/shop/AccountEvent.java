package dev.secondwind.demo.shop;

/** @param cents negative for a withdrawal */
public record AccountEvent(String account, int number, int cents) {}
