package com.shop;

class CardDeclined extends RuntimeException {}
