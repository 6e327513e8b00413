package com.shop;

import dev.secondwind.DeadLetterOperations;
import dev.secondwind.MessageJournal;
import dev.secondwind.MessageSender;

/** What a snippet may use without declaring it. */
abstract class ShopBeans {

    MessageSender sender;
    DeadLetterOperations operations;
    MessageJournal journal;
    Gateway gateway;
    Pager pager;
    OrderRepository orders;
    Order order;

    abstract void charge(Order order);
}
