package com.shop;

import java.time.Duration;

abstract class RateLimited extends RuntimeException {

    abstract Duration pause();
}
