package dev.secondwind.demo.shop;

public record Order(String id, int cents) {}
