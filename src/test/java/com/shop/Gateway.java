package com.shop;

interface Gateway {

    void charge(String orderId, long cents);
}
