package com.shop;

record Order(String id, String eventId, String number, long cents) {}
