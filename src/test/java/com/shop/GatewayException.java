package com.shop;

class GatewayException extends RuntimeException {}
