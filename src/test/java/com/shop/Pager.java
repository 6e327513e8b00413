package com.shop;

interface Pager {

    void page(String text);
}
