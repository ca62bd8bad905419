-keep class com.example.shop.Shop { public static void main(java.lang.String[]); }
-keepattributes SourceFile,LineNumberTable
-renamesourcefileattribute SourceFile

# Debian 12's ProGuard cannot read its own JDK's classes, and without them it cannot optimise.
-dontoptimize
-dontwarn
-dontnote
