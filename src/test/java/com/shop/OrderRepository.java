package com.shop;

interface OrderRepository {

    void save(Order order);
}
